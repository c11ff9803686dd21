"""The image formats that are read, by Pillow's names. Others, such as EPS, would start another program."""

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF", "JPEG2000")
