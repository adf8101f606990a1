"""asv (airspeed velocity) over run records. Its x axis is a commit; here the code stays and the driver changes."""
