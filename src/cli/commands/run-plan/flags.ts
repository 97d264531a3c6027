export interface RunPlanFlags {
  osCloud: string;
  yes?: boolean;
  batch?: number;
  maxFailures: number;
  atOnce: number;
  timeout: number;
  json?: boolean;
}
