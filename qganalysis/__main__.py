from qganalysis.cli import main

main()
