const scratch = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });

/** The pixels of `source` at the given size, on white. */
export function readPixels(source: CanvasImageSource, width: number, height: number): ImageData {
  if (!scratch) throw new Error('This browser has no 2D canvas.');
  Object.assign(scratch.canvas, { width, height });
  Object.assign(scratch, { fillStyle: 'white', imageSmoothingQuality: 'medium' });
  scratch.fillRect(0, 0, width, height);
  scratch.drawImage(source, 0, 0, width, height);
  return scratch.getImageData(0, 0, width, height);
}

/** Decodes a picture upright, and no larger than `longestSide`. */
export async function decodePicture(file: File, longestSide: number): Promise<ImageData> {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a picture that this browser can read.`);
  });
  const scale = Math.min(1, longestSide / Math.max(bitmap.width, bitmap.height));
  const pixels = readPixels(bitmap, Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale));
  bitmap.close();
  return pixels;
}
