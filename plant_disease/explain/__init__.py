"""Pictures of why: class activation maps, LIME and occlusion."""

TITLES = {
    "gradcam": "Grad-CAM",
    "gradcam++": "Grad-CAM++",
    "layercam": "LayerCAM",
    "gradcam-turned": "Two-way Grad-CAM",
    "lime": "LIME",
    "occlusion": "Occlusion",
}
DEFAULT_METHOD = "gradcam"
LIME_SAMPLES = 1000
