import type { Command } from 'commander';
import { addCommand } from '../support/command.js';
import { printJson } from '../support/terminal.js';

export function registerSchema(program: Command): void {
  addCommand(program, 'schema', {
    description: 'print the protocol as JSON Schema or OpenAPI',
    examples: ['billet schema > billet.schema.json', 'billet schema --openapi > openapi.json'],
  })
    .option('--openapi', 'describe the HTTP API in OpenAPI 3.1, in place of the WebSocket frames')
    .action(schema);
}

async function schema({ openapi }: { openapi?: boolean }): Promise<void> {
  if (openapi) printJson((await import('../../model/published/openapi.js')).openApi());
  else printJson((await import('../../model/published/json-schema.js')).jsonSchema());
}
