"""The inputs of common MDL and MaterialX surfaces, by the parameter of `PBR` that each is nearest to.

They are those of OmniPBR, OmniGlass, OmniSurface, Standard Surface, OpenPBR and glTF PBR. No name means one
thing in one of these and another in another, so the shader need not be known.
"""

COLOR = (
    *("diffuse_color_constant", "diffuse_reflection_color", "diffuse_color", "diffuseColor"),
    *("base_color", "base_color_factor", "glass_color"),
)
COLOR_FILE = ("diffuse_texture", "diffuse_reflection_color_image")
COLOR_WEIGHTS = ("diffuse_tint", "diffuse_reflection_weight", "base", "base_weight")

EMISSION = ("emissive_color", "emission_color", "emissive", "emissive_factor")
EMISSION_WEIGHTS = ("enable_emission", "emission", "emission_weight", "emission_luminance")
"""Where a surface has one of these, it is off by default. Their units differ, so more than 1 counts as 1."""

FRACTIONS = {
    "metallic": ("metallic_constant", "metalness", "base_metalness", "metallic", "metallic_factor"),
    "roughness": (
        *("reflection_roughness_constant", "specular_reflection_roughness", "specular_roughness"),
        *("roughness", "roughness_factor", "frosting_roughness"),
    ),
    "transmission": ("transmission", "transmission_weight", "specular_transmission_weight"),
    "clearcoat": ("coat", "coat_weight", "clearcoat"),
    "clearcoat_roughness": ("coat_roughness", "clearcoat_roughness"),
    "opacity": ("opacity", "geometry_opacity", "opacity_constant"),
}
IOR = ("specular_IOR", "specular_ior", "specular_reflection_ior", "glass_ior", "ior")

SWITCHES = {
    "opacity_constant": "enable_opacity",
    "specular_transmission_weight": "enable_specular_transmission",
}
"""Inputs that count only where another is on."""
