import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from doorpost.demo.footage import orl_photo
from engine.errors import PhotoError
from engine.folders import labelled_photos
from engine.photos import read_photo, views_in


def turned(image, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=95)


def far_away(image, path):
    wall = Image.new("L", (4000, 3000), 150)
    wall.paste(image, (2500, 900))
    wall.save(path)


FORMS = {
    "turned.jpg": turned,
    "far.png": far_away,
    "huge.jpg": lambda image, path: image.resize((3680, 4480), Image.Resampling.BICUBIC).save(path),
    "cmyk.jpg": lambda image, path: image.convert("CMYK").save(path, quality=95),
    "deep.png": lambda image, path: Image.fromarray(np.asarray(image, "u2") * 257).save(path),
    "alpha.png": lambda image, path: image.convert("RGBA").save(path),
    "heic-named.jpg": lambda image, path: pillow_heif.from_pillow(image).save(path, quality=90),
}


def vector_of(engine, path):
    return engine.embedder.embed([views_in(engine.detector, read_photo(path))[0].aligned_bgr])[0]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_photo_gives_the_same_face(engine, tmp_path, name):
    FORMS[name](Image.open(orl_photo(2, 1)), tmp_path / name)
    assert vector_of(engine, tmp_path / name) @ vector_of(engine, orl_photo(2, 1)) > 0.85


def test_photos_from_real_devices_match_the_plain_one(engine, outside):
    folder = outside("TEST_DATA_DIR", "photos")
    plain = vector_of(engine, folder / "plain.jpg")
    scores = {path.name: vector_of(engine, path) @ plain for path, _ in labelled_photos(folder)}
    assert len(scores) > 20
    assert min(scores.values()) > 0.9, scores


@pytest.mark.parametrize("side", [12_000, 100_000])
def test_an_oversized_image_is_refused_by_its_header(tmp_path, side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(PhotoError, match="megapixels"):
        read_photo(tmp_path / "a.png")


def test_a_cut_off_or_foreign_file_is_refused_with_its_cause(tmp_path):
    path = tmp_path / "a.jpg"
    Image.open(orl_photo(1, 1)).save(path)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(PhotoError, match="damaged"):
        read_photo(path)
    path.write_text("%PDF-1.7")
    with pytest.raises(PhotoError, match="not a JPEG"):
        read_photo(path)


def test_folders_are_labelled_and_litter_is_passed_over(tmp_path):
    for name in ("ana.maria.jpg", ".DS_Store", "Thumbs.db", "bo/1.jpg", "bo/._1.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = [(path.name, label) for path, label in labelled_photos(tmp_path)]
    assert found == [("ana.maria.jpg", "ana.maria"), ("1.jpg", "bo")]
