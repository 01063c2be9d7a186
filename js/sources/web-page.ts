import { type ModelFile, openFile } from './model-file.js';

const HEAD_BYTES = 512;
const MARKUP = /^\s*<(!doctype\s|!--[ -~\s]{8}|\?xml\s|(html|head|body|meta|title|script|style)[\s>])/i;
const LFS_POINTER = /^version https:\/\/git-lfs\./;
const TEXT_TYPE = /html|json|xml/i;
const PLAIN_TEXT = /^[ -~\t\r\n]+$/;

function headOf(file: ModelFile): string {
  const reader = openFile(file);
  try {
    const bytes = new Uint8Array(Math.min(reader.size, HEAD_BYTES));
    reader.read(0, bytes);
    const head = String.fromCharCode(...bytes);
    return /^(\xff\xfe|\xfe\xff)/.test(head) ? head.slice(2).replaceAll('\0', '') : head.replace(/^\xef\xbb\xbf/, '');
  } finally {
    reader.close();
  }
}

/** Servers and proxies send such pages, with a good status, in place of a file that is missing or needs a login. */
export function isWebPage(file: ModelFile): boolean {
  return MARKUP.test(headOf(file));
}

/**
 * What a file of weights is instead, if it is plainly none. Weights have no header to check, so any bytes would do
 * for them. A media type alone proves nothing: some servers call every file HTML.
 */
export function describeImpostor(file: ModelFile): string | undefined {
  const head = headOf(file);
  if (MARKUP.test(head)) return 'a web page';
  if (LFS_POINTER.test(head)) return 'a Git LFS pointer';
  const type = 'path' in file ? '' : (file.mediaType ?? '');
  const isDeclaredText = TEXT_TYPE.test(type) || (/^text\//i.test(type) && /^\s*[<{]|[a-z]{3} [a-z]{3}/.test(head));
  return isDeclaredText && PLAIN_TEXT.test(head.slice(0, 64)) ? 'a web page' : undefined;
}
