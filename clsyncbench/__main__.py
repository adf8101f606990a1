from clsyncbench.cli import main

main()
