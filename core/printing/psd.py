"""A Photoshop document with one solid-color layer per ink, whose transparency is the screen."""

import io

import numpy as np

from ..base.errors import InputError
from ..base.units import Resolution
from ..files.image_encoder import create_srgb_profile
from ..inks.codes import unpack_bytes
from .separation import look_up_labels

MAX_PSD_SIDE = 30000
TRANSPARENCY_CHANNEL = -1
PIXELS_PER_INCH_UNIT, CENTIMETER_UNIT = 1, 2


class LayeredDocument:
    """Built from psd-tools' records, since its `PSDImage.save` composites each layer as floats."""

    def __init__(self, height: int, width: int) -> None:
        from psd_tools.psd import layer_and_mask  # Slow to import.

        if max(height, width) > MAX_PSD_SIDE:
            raise InputError(
                f"The screens are {width} x {height} px, and a PSD holds at most {MAX_PSD_SIDE} px "
                "a side. Use the format screens-tiff."
            )
        self._height, self._width = height, width
        self._records = layer_and_mask.LayerRecords()
        self._channels = layer_and_mask.ChannelImageData()

    def add_layer(self, name: str, ink: int, mask: np.ndarray | None = None) -> None:
        """Add a layer on top, opaque where the bool `mask` is set, or everywhere."""
        from psd_tools.constants import ChannelID, Compression, Tag
        from psd_tools.psd import layer_and_mask

        alpha = self._encode_constant(255) if mask is None else self._encode(mask * np.uint8(255))
        planes = [alpha, *map(self._encode_constant, unpack_bytes(np.array(ink)).tolist())]
        record = layer_and_mask.LayerRecord(
            bottom=self._height,
            right=self._width,
            name=name.encode("ascii", "replace").decode(),
            channel_info=[
                layer_and_mask.ChannelInfo(ChannelID(channel), len(plane) + 2)
                for channel, plane in enumerate(planes, TRANSPARENCY_CHANNEL)
            ],
        )
        record.tagged_blocks.set_data(Tag.UNICODE_LAYER_NAME, name)
        self._records.append(record)
        self._channels.append(
            layer_and_mask.ChannelDataList(
                [layer_and_mask.ChannelData(Compression.RLE, plane) for plane in planes]  # type: ignore[misc]
            )
        )

    def encode_file(self, labels: np.ndarray, colors: np.ndarray, resolution: Resolution) -> bytes:
        """Return the file, with the packed `colors[labels]` as its merged image."""
        from psd_tools.constants import ColorMode, Compression, Resource
        from psd_tools.psd import PSD, header, image_data, image_resources, layer_and_mask

        file_header = header.FileHeader(
            channels=3, height=self._height, width=self._width, depth=8, color_mode=ColorMode.RGB
        )
        merged = image_data.ImageData(Compression.RLE)
        planes = [look_up_labels(table, labels).tobytes() for table in unpack_bytes(colors).T]
        merged.set_data(planes, file_header)
        x_dpi, y_dpi = (round(dpi * 2**16) for dpi in resolution)  # 16.16 fixed point.
        units = PIXELS_PER_INCH_UNIT, CENTIMETER_UNIT
        resources = image_resources.ImageResources.new()
        for key, data in (
            (
                Resource.RESOLUTION_INFO,
                image_resources.ResoulutionInfo(x_dpi, *units, y_dpi, *units),
            ),
            (Resource.ICC_PROFILE, create_srgb_profile()),
        ):
            resources[key] = image_resources.ImageResource(key=key, data=data)  # type: ignore[arg-type]
        layers = layer_and_mask.LayerInfo(len(self._records), self._records, self._channels)
        file = io.BytesIO()
        PSD(
            header=file_header,
            image_resources=resources,
            layer_and_mask_information=layer_and_mask.LayerAndMaskInformation(
                layers, layer_and_mask.GlobalLayerMaskInfo()
            ),
            image_data=merged,
        ).write(file)
        return file.getvalue()

    def _encode(self, plane: np.ndarray) -> bytes:
        from psd_tools.compression import encode_rle

        return encode_rle(plane.tobytes(), self._width, len(plane), 8, 1)

    def _encode_constant(self, value: int) -> bytes:
        """Encode one row and repeat it. RLE stores all 2-byte row lengths before the rows."""
        row = self._encode(np.full((1, self._width), value, np.uint8))
        return row[:2] * self._height + row[2:] * self._height
