labels:
  ontology: EDAM-BIOIMAGING:alpha06
  terms:
    - 2D image
    - Bright-field microscopy
    - Image annotation
    - Image classification
    - Image visualisation
