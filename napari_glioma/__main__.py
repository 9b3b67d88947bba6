from napari_glioma.cli import main

main()
