/** What a file holds. `sound` is any sound but a WAV: only a browser decodes those. */
export type FileKind = 'model' | 'weights' | 'array' | 'archive' | 'table' | 'text' | 'wav' | 'sound' | 'picture';

const EXTENSIONS: Record<FileKind, RegExp> = {
  model: /\.(onnx|ort|tflite|lite)$/i,
  weights: /\.params$/i,
  array: /\.npy$/i,
  archive: /\.npz$/i,
  table: /\.[ct]sv$/i,
  text: /\.(txt|json|ya?ml|names|labels|pbtxt)$/i,
  wav: /\.wave?$/i,
  sound: /\.(flac|mp3|m4a|aac|og[ga]|opus|web[ma]|aiff?|caf|wma|amr)$/i,
  picture: /\.(png|jpe?g|jfif|webp|gif|tiff?|avif|svg|bmp|hei[cf])$/i,
};

export function kindOfFile(name: string): FileKind | undefined {
  return (Object.keys(EXTENSIONS) as FileKind[]).find((kind) => EXTENSIONS[kind].test(name));
}
