import { pathToFileURL } from 'node:url';
import { invalid } from '../model/errors.js';
import type { Plugin } from '../model/plugin.js';

export function loadPlugins(paths: readonly string[]): Promise<Plugin[]> {
  return Promise.all(
    paths.map(async (path, at) => {
      const module = (await import(pathToFileURL(path).href).catch((error: Error) => {
        throw invalid(`plugins[${at}]`, `cannot load the plug-in ${path}: ${error.message}`);
      })) as { default?: unknown };
      if (typeof module.default === 'object' && module.default !== null) return module.default as Plugin;
      throw invalid(`plugins[${at}]`, `${path} must export its plug-in, an object, as the default`);
    }),
  );
}
