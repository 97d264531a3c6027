import type { Route } from './router.js';

export async function consoleRoutes(): Promise<Route[]> {
  return [];
}
