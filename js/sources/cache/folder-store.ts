import { nodeModule } from '../../host.js';
import type { Store } from './store.js';

const READ_BYTES = 2 ** 20;

/** Where this system keeps a user's caches. */
export function userCacheFolder(): string {
  const { env, platform } = globalThis.process;
  const path = nodeModule('path');
  const named = platform === 'win32' ? env.LOCALAPPDATA : env.XDG_CACHE_HOME;
  const usual = platform === 'darwin' ? 'Library/Caches' : '.cache';
  return path.join(
    named && path.isAbsolute(named) ? named : path.join(nodeModule('os').homedir(), usual),
    'lanewise',
    'models',
  );
}

/** Only their owner may read the files, since a model may have needed a login. */
export function openFolderStore(folder: string): Store {
  const fs = nodeModule('fs').promises;
  const path = nodeModule('path');
  const root = path.resolve(folder);
  return {
    async read(name) {
      // A pipe in a file's place would make the read wait for ever.
      if (!(await fs.stat(path.join(root, name))).isFile()) return undefined;
      const handle = await fs.open(path.join(root, name));
      return new ReadableStream({
        async pull(controller) {
          let length = 0;
          const piece = new Uint8Array(READ_BYTES);
          try {
            length = (await handle.read(piece, 0, READ_BYTES)).bytesRead;
          } finally {
            if (length === 0) await handle.close();
          }
          if (length === 0) controller.close();
          else controller.enqueue(piece.subarray(0, length));
        },
        cancel: () => handle.close(),
      });
    },
    async write(name, pieces) {
      await fs.mkdir(root, { recursive: true, mode: 0o700 });
      const draft = path.join(root, `${name}.${crypto.randomUUID()}.part`);
      try {
        await fs.writeFile(draft, pieces, { flag: 'wx', mode: 0o600 });
        await fs.rename(draft, path.join(root, name));
      } finally {
        await fs.rm(draft, { force: true });
      }
    },
    remove: (name) => fs.rm(path.join(root, name), { force: true }),
    list: () => fs.readdir(root),
  };
}
