import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { classPathOf, JVM_ARGS, javaProgram, mavenProgram } from './maven.js';
import { freePort } from './ports.js';
import { type RunningProcess, startProcess } from './process.js';
import { debianProgram, pathOf } from './programs.js';
import { temporaryDir } from './reaper.js';

const KAFKA = 'org.apache.kafka:kafka_2.13:4.3.1';
const opensslProgram = debianProgram('OpenSSL', 'openssl', 'openssl');
const run = promisify(execFile);

export const kafkaPrograms = [javaProgram, mavenProgram, opensslProgram];

export interface KafkaServer {
  brokers: string[];
  /** The settings for a second listener, which demands TLS and a password, by PLAIN or SCRAM-SHA-512. */
  secured: { brokers: string[]; ssl: { ca: string }; sasl: { mechanism: 'plain'; username: string; password: string } };
  kill(): Promise<void>;
  restart(): Promise<void>;
}

/** Writes `broker.pem`, and gives the certificate. */
async function selfSigned(dir: string): Promise<string> {
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1';
  await run(pathOf(opensslProgram), `${request} -keyout key.pem -out cert.pem`.split(' '), { cwd: dir });
  const [key, cert] = await Promise.all(['key.pem', 'cert.pem'].map((name) => readFile(join(dir, name), 'utf8')));
  await writeFile(join(dir, 'broker.pem'), key + cert);
  return cert;
}

export async function writeProperties(path: string, properties: Record<string, unknown>): Promise<string> {
  const lines = Object.entries(properties).map(([name, value]) => `${name}=${value}\n`);
  await writeFile(path, lines.join(''));
  return path;
}

/** One Apache Kafka node, both broker and KRaft controller, on free loopback ports. */
export async function startKafka(dataParent?: string): Promise<KafkaServer> {
  const dir = temporaryDir('kafka');
  const [classPath, ca] = await Promise.all([classPathOf(KAFKA), selfSigned(dir)]);
  const [plain, secured, controller] = (await Promise.all([freePort(), freePort(), freePort()])).map(
    (port) => `127.0.0.1:${port}`,
  );
  const password = randomBytes(12).toString('hex');
  const properties = await writeProperties(join(dir, 'server.properties'), {
    'process.roles': 'broker,controller',
    'node.id': 1,
    'controller.quorum.voters': `1@${controller}`,
    'controller.listener.names': 'CONTROLLER',
    listeners: `PLAINTEXT://${plain},SASL_SSL://${secured},CONTROLLER://${controller}`,
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT',
    'log.dirs': join(dataParent ?? dir, 'data'),
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': join(dir, 'broker.pem'),
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-512',
    'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config':
      'org.apache.kafka.common.security.scram.ScramLoginModule required;',
    'listener.name.sasl_ssl.plain.sasl.jaas.config': `org.apache.kafka.common.security.plain.PlainLoginModule required user_sync="${password}";`,
    'offsets.topic.replication.factor': 1,
    'offsets.topic.num.partitions': 1,
    'group.initial.rebalance.delay.ms': 0,
    'group.min.session.timeout.ms': 1000,
    'log.cleaner.enable': false,
  });
  const command = pathOf(javaProgram);
  const java = [...JVM_ARGS, '-cp', classPath];
  const clusterId = `A${randomBytes(16).toString('base64url').slice(1)}`;
  const format = ['format', '--cluster-id', clusterId, '--config', properties];
  const scram = ['--add-scram', `SCRAM-SHA-512=[name=sync,password=${password}]`];
  await run(command, [...java, 'kafka.tools.StorageTool', ...format, ...scram]);
  const start = (): Promise<RunningProcess> =>
    startProcess({
      command,
      args: [...java, 'kafka.Kafka', properties],
      ready: (output) => output.includes('Kafka Server started'),
    });
  let running = await start();
  return {
    brokers: [plain],
    secured: { brokers: [secured], ssl: { ca }, sasl: { mechanism: 'plain', username: 'sync', password } },
    kill: () => running.kill(),
    async restart() {
      await running.stop();
      running = await start();
    },
  };
}
