"""The kinds of image that every provider takes. An attachment has one only if its bytes agree."""

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
