"""Did it get slower? Pure functions over records."""
