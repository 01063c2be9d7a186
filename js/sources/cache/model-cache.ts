import { codeOf } from '../../errors.js';
import { isNode } from '../../host.js';
import { type Download, readResponse } from '../download.js';
import { Intake } from '../intake.js';
import type { MemoryFile } from '../model-file.js';
import { type Address, discardBody, DownloadError } from '../request.js';
import type { Transfer } from '../transfer.js';
import { describeImpostor, isWebPage } from '../web-page.js';
import { openBrowserStore } from './browser-store.js';
import { openFolderStore, userCacheFolder } from './folder-store.js';
import {
  digestOf,
  entriesOf,
  type Entry,
  fileName,
  hashText,
  identityOf,
  type Manifest,
  manifestName,
  piecesOf,
} from './layout.js';
import { askAfresh, placeOf, revalidate } from './revalidate.js';
import type { Store } from './store.js';

const ignore = (): undefined => undefined;

async function openStore(option: true | string): Promise<Store> {
  if (isNode()) return openFolderStore(option === true ? userCacheFolder() : option);
  return openBrowserStore(option === true ? 'lanewise' : option);
}

async function readEntries(store: Store, key: string): Promise<Entry[]> {
  return entriesOf(await new Response(await store.read(manifestName(key))).json());
}

/**
 * The stored files of one model, for one load. Files are written under their digests as they arrive, and become the
 * stored set all at once, when the manifest is replaced. A store that fails costs only the keeping.
 */
export class ModelCache {
  /** When set, every file comes from the stored set, and none from the server. */
  isOffline = false;
  readonly #store: Store;
  readonly #key: string;
  readonly #stored: ReadonlyMap<string, Entry>;
  /** The files of this load. */
  readonly #used = new Map<string, { entry: Entry; address: Address }>();
  #isChanged = false;
  #isKeepable = true;

  private constructor(store: Store, key: string, entries: Entry[]) {
    this.#store = store;
    this.#key = key;
    this.#stored = new Map(entries.map((entry) => [entry.role, entry]));
  }

  /** `urls` are those that the user named. Undefined where there is no storage, as in a page that is not secure. */
  static async open(option: true | string, urls: readonly string[]): Promise<ModelCache | undefined> {
    try {
      const [store, key] = await Promise.all([openStore(option), hashText(urls.map(identityOf).sort().join('\n'))]);
      return new ModelCache(store, key, await readEntries(store, key).catch(() => []));
    } catch {
      return undefined;
    }
  }

  get hasStoredSet(): boolean {
    return this.#stored.size > 0;
  }

  /** `location` is that of a weights file which the user did not name. */
  async download(address: Address, transfer: Transfer, location?: string): Promise<Download> {
    const role = location === undefined ? `url:${await hashText(identityOf(address.url))}` : `weights:${location}`;
    const entry = this.#stored.get(role);
    let answer: string | Response | undefined = address.url;
    if (!this.isOffline) answer = entry && (await revalidate(entry, address, transfer));
    if (entry && typeof answer === 'string') {
      const file = await this.#read(entry, address.url, transfer);
      if (file) {
        this.#used.set(role, { entry, address });
        return { file, finalUrl: answer, validators: entry };
      }
    }
    if (this.isOffline) throw new DownloadError(address.url, new Error('the cache lacks it'), 'Try again online.');
    const response = typeof answer === 'object' ? answer : await askAfresh(address, transfer);
    const fresh = await readResponse(response, transfer, address);
    if (!(location === undefined ? isWebPage(fresh.file) : describeImpostor(fresh.file))) {
      await this.#write(role, address, fresh).catch(() => (this.#isKeepable = false));
    } else if (entry) {
      // As from a network that wants a login first.
      throw new DownloadError(address.url, new Error('the server sent a web page'), 'Check the connection.');
    }
    return fresh;
  }

  /** After a load. One that is not `isWhole` has left out files that a session would need. */
  async commit(transfer: Transfer, isWhole: boolean): Promise<void> {
    if (this.isOffline || !this.#isChanged) return;
    const losesFiles = !isWhole && this.#stored.size > this.#used.size;
    if (this.#isKeepable && !losesFiles && (await this.#isOneVersion(transfer))) {
      const manifest: Manifest = { version: 1, files: [...this.#used.values()].map(({ entry }) => entry) };
      const text = new TextEncoder().encode(JSON.stringify(manifest));
      await this.#store.write(manifestName(this.#key), [text]).catch(ignore);
    }
    await this.#sweep().catch(ignore);
  }

  /** After a load that failed. Files that may be sound stay, since another loader may be about to commit them. */
  async rollBack(error: unknown): Promise<void> {
    if (this.#isChanged && /^(MODEL|UNSUPPORTED)/.test(codeOf(error) ?? '')) await this.#sweep().catch(ignore);
  }

  /** Undefined if the file is missing, cut off or altered. */
  async #read(entry: Entry, url: string, transfer: Transfer): Promise<MemoryFile | undefined> {
    const stream = await this.#store.read(fileName(this.#key, entry)).catch(ignore);
    if (!stream) return undefined;
    const intake = new Intake(url, entry.size, transfer);
    try {
      await intake.read(stream);
      const file = intake.loaded === entry.size && intake.finish();
      if (file && (await digestOf(file)) === entry.digest) return file;
    } catch (error) {
      if (codeOf(error) !== 'NETWORK' && codeOf(error) !== 'LIMIT_EXCEEDED') throw error;
    }
    intake.clear();
    return undefined;
  }

  async #write(role: string, address: Address, { file, finalUrl, validators }: Download): Promise<void> {
    this.#isChanged = true;
    const entry = {
      role,
      size: file.size,
      digest: await digestOf(file),
      place: await placeOf(finalUrl),
      ...validators,
    };
    await this.#store.write(fileName(this.#key, entry), piecesOf(file));
    this.#used.set(role, { entry, address });
  }

  /** False if the file that came first has been replaced since, for then the others may belong to its successor. */
  async #isOneVersion(transfer: Transfer): Promise<boolean> {
    const first = [...this.#used.values()].at(0);
    if (!first || this.#used.size === 1 || !(first.entry.etag ?? first.entry.lastModified)) return true;
    const answer = await revalidate(first.entry, first.address, transfer).catch(ignore);
    if (typeof answer === 'object') discardBody(answer);
    return typeof answer !== 'object';
  }

  /** Removes this model's files that its manifest, whoever wrote it, does not list. */
  async #sweep(): Promise<void> {
    const entries = await readEntries(this.#store, this.#key).catch(() => []);
    const kept = new Set(entries.map((entry) => fileName(this.#key, entry)));
    for (const name of await this.#store.list()) {
      if (name.startsWith(`${this.#key}-`) && !kept.has(name)) await this.#store.remove(name);
    }
  }
}
