from sim4c.cli import main

main()
