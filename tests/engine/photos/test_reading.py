import io
import re
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from doorpost.demo.footage import orl_photo
from engine.errors import PhotoError
from engine.faces.views import view_of
from engine.photos.folders import labelled_photos
from engine.photos.reading import central_view, decode_pages, read_photo, views_in


def rotated(image, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=95)


def far_away(image, path):
    wall = Image.new("L", (4000, 3000), 150)
    wall.paste(image, (2500, 900))
    wall.save(path)


def chunk(body):
    return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def edited(kind, edit, **options):
    return lambda image, path: path.write_bytes(edit(saved(image, kind, **options)))


def with_segment(marker, body):
    segment = b"\xff" + marker + struct.pack(">H", len(body) + 2) + body
    return edited("JPEG", lambda jpeg: jpeg[:2] + segment + jpeg[2:], quality=95)


def wrongly_tagged(image, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 7
    image.save(path, exif=exif, quality=95)


def with_huge_metadata(image, path):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("history", "x" * 3_000_000, zip=True)
    image.save(path, pnginfo=notes)


def on_paper(image, path):
    """A passport photo on A4, at 300 dpi."""
    paper = Image.new("L", (2480, 3508), 250)
    paper.paste(image.resize((413, 503), Image.Resampling.BICUBIC), (200, 300))
    paper.rotate(180).save(path, resolution=300, quality=95)


def raw(image, path):
    """Saves a DNG: a sensor's linear values, one colour to a pixel."""
    grey = np.asarray(image.resize((368, 448), Image.Resampling.BICUBIC)) / 255
    tags = {262: 32803, 33421: (2, 2), 33422: b"\0\1\1\2", 50706: b"\1\4\0\0", 50708: "Phone"}
    tiff = saved(Image.fromarray((grey**2.2 * 65535).astype("u2")), "TIFF", tiffinfo=tags)
    # Pillow writes its own value for the photometric interpretation.
    entry = struct.Struct("<HHII").pack
    path.write_bytes(tiff.replace(entry(262, 3, 1, 1), entry(262, 3, 1, 32803), 1))


FORMS = {
    "wrong-exif.jpg": wrongly_tagged,
    "broken-exif.jpg": with_segment(b"\xe1", b"Exif\0\0http://ns.adobe"),
    "broken-exif.webp": lambda image, path: image.save(path, exif=b"not TIFF", lossless=True),
    "broken-profile.jpg": with_segment(b"\xe2", b"ICC_PROFILE\0"),
    "no-end.jpg": edited("JPEG", lambda jpeg: jpeg[:-2], quality=95),
    "no-end-progressive.jpg": edited("JPEG", lambda jpeg: jpeg[:-2], quality=95, progressive=True),
    "motion.jpg": edited("JPEG", lambda jpeg: jpeg + b"\0\0\0\x18ftypmp42" * 99, quality=95),
    "bad-checksum.png": edited("PNG", lambda png: png.replace(b"pHYs\0", b"pHYs\1"), dpi=(72, 72)),
    "wordy.png": with_huge_metadata,
    "float.tif": lambda image, path: Image.fromarray(np.asarray(image, "f4") / 255).save(path),
    "float-colour.tif": lambda image, path: cv2.imwrite(
        str(path), np.asarray(image.convert("RGB"), "f4") / 255
    ),
    "white-is-zero.tif": lambda image, path: Image.fromarray(
        ~np.asarray(image) * np.uint16(257)
    ).save(path, tiffinfo={ExifTags.Base.PhotometricInterpretation: 0}),
    "wide.tif": lambda image, path: image.convert("I").save(path),
    "wavelets.jp2": lambda image, path: image.save(path),
    "skewed.png": lambda image, path: image.rotate(
        35, Image.Resampling.BICUBIC, expand=True, fillcolor=255
    ).save(path),
    "paper.jpg": on_paper,
    "paper.pdf": on_paper,
    "newline.pdf": edited("PDF", lambda pdf: b"\r\n" + pdf, quality=95),
    "bom.pdf": edited("PDF", lambda pdf: b"\xef\xbb\xbf" + pdf, quality=95),
    "from-a-pdf.jpg": with_segment(b"\xfe", b"%PDF-1.7"),
    "sensor.dng": raw,
    "turned.jpg": rotated,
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


@pytest.mark.parametrize("angle_deg", [90, 180, 270])
def test_a_rotated_photo_gives_exactly_the_face_of_the_upright_one(engine, angle_deg):
    for subject in range(1, 21):
        photo = read_photo(orl_photo(subject, 1))
        upright, rotated = (central_view(engine.detector, photo.rotated(n)) for n in (0, angle_deg))
        assert np.array_equal(upright.aligned_bgr, rotated.aligned_bgr), subject
        as_shot = view_of(engine.detector, photo, upright.box_xyxy)
        assert np.dot(*engine.embedder.embed([as_shot.aligned_bgr, rotated.aligned_bgr])) > 0.8


@pytest.mark.parametrize("name", ["Steffi_Graf_0004", "Tom_Ridge_0006", "Ed_Rosenthal_0001"])
def test_an_upright_face_is_not_found_again_at_another_angle(engine, outside, monkeypatch, name):
    photo = read_photo(outside("TEST_DATA_DIR", f"lfw/images/{name[:-5]}/{name}.jpg"))
    views = views_in(engine.detector, photo)
    monkeypatch.setattr("engine.photos.reading.SEARCH_ANGLES_DEG", ((0,),))
    as_shot = views_in(engine.detector, photo)
    assert np.array_equal([v.aligned_bgr for v in views], [v.aligned_bgr for v in as_shot])


def test_a_phone_s_200_megapixels_are_read_and_more_are_refused():
    jpeg = saved(Image.new("L", (16_320, 12_240), 99), "JPEG")
    assert next(decode_pages(jpeg)).size_wh == (8160, 6120)
    larger = jpeg.replace(struct.pack(">HH", 12_240, 16_320), struct.pack(">HH", 16_320, 16_320))
    with pytest.raises(PhotoError, match="megapixels"):
        next(decode_pages(larger))


def test_a_document_is_read_only_up_to_ten_pages():
    page = Image.new("L", (20, 20))
    assert (
        len(list(decode_pages(saved(page, "TIFF", save_all=True, append_images=[page] * 9)))) == 10
    )
    with pytest.raises(PhotoError, match="first 10 pages"):
        list(decode_pages(saved(page, "TIFF", save_all=True, append_images=[page] * 10)))


def test_photos_from_real_devices_match_the_plain_one(engine, outside):
    folder = outside("TEST_DATA_DIR", "photos")
    plain = vector_of(engine, folder / "plain.jpg")
    scores = {path.name: vector_of(engine, path) @ plain for path, _ in labelled_photos(folder)}
    assert len(scores) > 20
    assert min(scores.values()) > 0.9, scores


@pytest.mark.parametrize("side", [12_000, 100_000])
def test_an_oversized_image_is_refused_by_its_header(tmp_path, side):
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


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_progressive_jpeg_is_refused_wherever_it_is_cut(mode):
    jpeg = saved(Image.open(orl_photo(1, 1)).convert(mode), "JPEG", quality=95, progressive=True)
    passes = [found.start() for found in re.finditer(b"\xff\xda", jpeg)]
    for size in [*passes, *range(passes[0], len(jpeg) - 20, 37)]:
        with pytest.raises(PhotoError, match="damaged"):
            next(decode_pages(jpeg[:size]))
    whole = next(decode_pages(jpeg)).pixels_bgr
    for content in (jpeg[:-2], jpeg + b"\0\0\0\x18ftypmp42\xff\xda\0\2\0"):
        assert np.array_equal(next(decode_pages(content)).pixels_bgr, whole)


def test_folders_are_labelled_and_system_files_are_skipped(tmp_path):
    for name in ("ana.maria.jpg", ".DS_Store", "Thumbs.db", "bo/1.jpg", "bo/._1.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = [(path.name, label) for path, label in labelled_photos(tmp_path)]
    assert found == [("ana.maria.jpg", "ana.maria"), ("1.jpg", "bo")]
