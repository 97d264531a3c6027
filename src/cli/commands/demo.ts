import type { Command } from 'commander';
import { addCommand, reporting } from '../support/command.js';
import { interruptible } from '../support/interrupt.js';

export function registerDemo(program: Command): void {
  addCommand(program, 'demo', {
    description: 'watch a scratch daemon place guests, refuse one, plan and take a burst',
    examples: ['billet demo'],
  }).action(reporting(demo));
}

async function demo(): Promise<void> {
  const { tour } = await import('./demo/tour.js');
  await interruptible(tour);
}
