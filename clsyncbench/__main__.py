from clsyncbench.cli.main import main

main()
