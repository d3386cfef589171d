from listwatch.cli import main

main()
