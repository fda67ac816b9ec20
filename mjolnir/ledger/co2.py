"""An estimate of a model's CO2e. It is never a measurement."""

# Grams for a token, as each provider has disclosed for a typical prompt: Google in August 2025,
# and Mistral in July 2025.
_DISCLOSED = {"gemini": 0.00003, "mistral": 0.00285, "mixtral": 0.00285}
# 0.0003 Wh a token (Epoch AI), a PUE of 1.15 (EcoLogits), and 460 g a kWh (Ember).
_FALLBACK = 0.0001587


def grams_per_token(model: str) -> float:
    return next((grams for name, grams in _DISCLOSED.items() if name in model.lower()), _FALLBACK)
