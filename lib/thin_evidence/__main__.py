from thin_evidence.cli import main

main()
