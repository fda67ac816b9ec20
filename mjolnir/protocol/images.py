"""The kinds of image that every provider takes. An attachment has one only if its bytes agree."""

import re

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
# How those four begin in base64.
ENCODED_IMAGE = re.compile(r"(?:data:image/\w+;base64,)?(?=iVBORw0KGg|/9j/|R0lGOD|UklGR)")
