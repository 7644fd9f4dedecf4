from _samebits import main

main()
