// The ways in which files reach the page.
import { kindOfFile, type FileKind } from '../../js/workbench/files/kinds.js';
import { byId } from './dom.js';

type Taker = (files: File[]) => void;

export function kindOf({ name, type }: File): FileKind | undefined {
  return (
    kindOfFile(name) ?? (type.startsWith('image/') ? 'picture' : /^(audio|video)\//.test(type) ? 'sound' : undefined)
  );
}

export function onChosen(picker: HTMLInputElement, take: Taker): void {
  picker.addEventListener('change', () => {
    const files = Array.from(picker.files ?? []);
    picker.value = '';
    if (files.length > 0) take(files);
  });
}

/** The innermost zone under the pointer takes the files. */
export function onDropped(zone: HTMLElement, take: Taker): void {
  zone.addEventListener('drop', (event) => {
    const files = Array.from(event.dataTransfer?.files ?? []);
    if (event.defaultPrevented || files.length === 0) return;
    event.preventDefault();
    take(files);
  });
}

/** Makes the whole page a zone, so that the browser never leaves it to show a file. */
export function onDroppedAnywhere(take: Taker): void {
  const veil = byId('drop-veil');
  addEventListener('dragover', (event) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    veil.hidden = false;
  });
  for (const type of ['dragleave', 'drop']) addEventListener(type, () => (veil.hidden = true));
  onDropped(document.documentElement, take);
}

export async function download(url: URL | string, signal?: AbortSignal): Promise<File> {
  const { href, pathname } = new URL(url, document.baseURI);
  try {
    const response = await fetch(href, { signal });
    if (!response.ok) throw new Error(`${href} answered with status ${response.status}.`);
    return new File([await response.blob()], pathname.slice(pathname.lastIndexOf('/') + 1));
  } catch (cause) {
    throw new Error('A file could not be downloaded. Check your connection, and try again.', { cause });
  }
}
