from twintrack.cli import main

main()
