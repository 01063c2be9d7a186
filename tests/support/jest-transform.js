import { transformSync } from 'esbuild';

/** Strips types. `npm run lint` checks them. */
export default {
  process: (source, sourcefile) =>
    transformSync(source, { loader: 'ts', target: 'node20', sourcemap: true, sourcefile }),
};
