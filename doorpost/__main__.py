from doorpost.cli.main import main

main()
