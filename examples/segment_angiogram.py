"""Learn to find vessels from generated 3D angiograms, and segment one with thicker slices."""

from neuroopt_imaging import Image, angiogram, train_segmenter, write_image

volumes, labels = zip(*(angiogram((40, 40, 40), seed) for seed in range(6)), strict=True)
model = train_segmenter(volumes, labels, pixels=8000, passes=2).model

spacing = (0.8, 0.5, 0.5)
volume, truth = angiogram((30, 48, 48), seed=100, spacing=spacing)
result = model.segment(Image.from_array(volume, spacing), labels=truth)
print({name: round(value, 3) for name, value in result.scores().items()})
write_image(result.label_image, "vessels.nii.gz")
write_image(result.overlay(), "overlay.png")
