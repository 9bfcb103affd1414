// A NestJS application, compiled to CommonJS.
import 'reflect-metadata';
import { Inject, Injectable, Module, type OnApplicationShutdown } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { type DeductionResult, LastunitError, openStock, type Stock } from 'lastunit';
import { connect } from 'lastunit/client';

const { sellOut } = require('./sale.cjs');

@Injectable()
class Checkout implements OnApplicationShutdown {
  @Inject('STOCK') readonly stock!: Stock;

  buy(id: string): Promise<DeductionResult> {
    return this.stock.deduct({ id, lines: [{ sku: 'mug', quantity: 1 }] });
  }

  onApplicationShutdown(): Promise<void> {
    return this.stock.close();
  }
}

@Module({ providers: [Checkout, { provide: 'STOCK', useFactory: () => openStock({ url: 'sqlite::memory:' }) }] })
class Shop {}

async function main(): Promise<void> {
  const app = await NestFactory.createApplicationContext(Shop, { logger: ['error'] });
  const checkout = app.get(Checkout);
  await checkout.stock.adjust({ id: 'delivery-1', lines: [{ sku: 'mug', delta: 1 }] });
  const [first, second] = [await checkout.buy('order-1'), await checkout.buy('order-2')];
  if (!first.ok || second.ok) throw new Error('The last mug was not sold exactly once');
  // @ts-expect-error The types are real: a SKU is text.
  await checkout.stock.get({ sku: 1 }).catch(() => undefined);
  await app.close();
  await sellOut(connect({ url: process.env.SERVICE_URL as string }), LastunitError);
}

main();
