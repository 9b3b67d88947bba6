import numpy as np
import pytest
from PIL import ImageCms
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import JPEGBaseline8Bit, VLWholeSlideMicroscopyImageStorage, generate_uid
from simplejpeg import encode_jpeg


def _dataset(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return dataset


def _write_dicom(folder, pixels, spacing=(0.5, 0.5), names=("fine.dcm", "coarse.dcm"), bad_tile=None):
    """A series of two levels in 128 px JPEG tiles: the one format of OpenSlide's that is easy to write."""
    folder.mkdir(exist_ok=True)
    series = generate_uid()
    for name, step in zip(names, (1, 4), strict=True):
        level = pixels[::step, ::step]
        padded = np.pad(level, ((0, 127), (0, 127), (0, 0)), mode="edge")
        frames = [
            encode_jpeg(padded[y : y + 128, x : x + 128].copy(), 98, colorsubsampling="444")
            for y in range(0, level.shape[0], 128)
            for x in range(0, level.shape[1], 128)
        ]
        if bad_tile is not None and step == 1:
            frames[bad_tile] = bytes(100)
        measures = _dataset(PixelSpacing=[spacing[1] * step / 1000, spacing[0] * step / 1000])
        dataset = _dataset(
            SOPClassUID=VLWholeSlideMicroscopyImageStorage,
            SOPInstanceUID=generate_uid(),
            SeriesInstanceUID=series,
            PatientName="Secret^Name",
            ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"]
            if step == 1
            else ["DERIVED", "PRIMARY", "VOLUME", "RESAMPLED"],
            DimensionOrganizationType="TILED_FULL",
            TotalPixelMatrixColumns=level.shape[1],
            TotalPixelMatrixRows=level.shape[0],
            Rows=128,
            Columns=128,
            NumberOfFrames=len(frames),
            SamplesPerPixel=3,
            PhotometricInterpretation="YBR_FULL_422",
            PlanarConfiguration=0,
            BitsAllocated=8,
            BitsStored=8,
            HighBit=7,
            PixelRepresentation=0,
            SharedFunctionalGroupsSequence=[_dataset(PixelMeasuresSequence=[measures])],
            OpticalPathSequence=[
                _dataset(ICCProfile=ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
            ],
            PixelData=encapsulate(frames),
        )
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
        dataset.save_as(folder / name, enforce_file_format=True)
    return folder


@pytest.fixture
def write_dicom():
    return _write_dicom
