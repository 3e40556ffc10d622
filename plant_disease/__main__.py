from plant_disease.cli.main import main

main()
