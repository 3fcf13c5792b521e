from gpufeat.cli import main

main()
