import type { Command } from 'commander';
import { itemName, quoted } from '../../files/problems.js';
import type { Amendment, DeductionWithReturns, ItemQuantity, Return, Shipment } from '../../rules/results.js';
import { deductionText, refuse } from '../by-hand.js';
import { type StockFlags, stockCommand, withStock } from '../options.js';
import { print } from '../output.js';

export function addDeduction(program: Command): void {
  stockCommand(program, 'deduction')
    .description('show a deduction with its amendments, shipments and returns')
    .argument('<id>')
    .action(async (id: string, flags: StockFlags) => {
      const deduction = await withStock(flags, (stock) => stock.getDeduction({ id }));
      if (deduction) print(flags, deduction, storyText(deduction));
      else refuse(flags, { code: 'unknown_deduction', message: `There is no deduction ${quoted(id)}` });
    });
}

const storyText = (deduction: DeductionWithReturns): string[] => [
  ...deductionText(deduction),
  ...deduction.amendments.flatMap(amendmentText),
  ...deduction.shipments.flatMap(shipmentText),
  ...deduction.returns.flatMap(returnText),
];

const quantityText = (line: ItemQuantity): string => `  ${line.quantity} x ${itemName(line)}`;

const amendmentText = ({ id, revision, createdAt, expiresAt, lines }: Amendment): string[] => [
  `Amendment ${quoted(id)}: revision ${revision}${expiresAt ? `, held until ${expiresAt}` : ''}, created ${createdAt}`,
  ...lines.map((line) => `  ${line.delta > 0 ? '+' : ''}${line.delta} x ${itemName(line)}`),
];

const shipmentText = ({ id, createdAt, lines }: Shipment): string[] => [
  `Shipment ${quoted(id)}: created ${createdAt}`,
  ...lines.map(quantityText),
];

const returnText = ({ id, restock, to, createdAt, lines }: Return): string[] => [
  `Return ${quoted(id)}: ${restock ? 'restocked' : 'not restocked'}${to === undefined ? '' : ` at ${quoted(to)}`}, created ${createdAt}`,
  ...lines.map(quantityText),
];
