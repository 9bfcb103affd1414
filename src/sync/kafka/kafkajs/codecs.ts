import { decompress as unzstd } from 'fzstd';
import kafkajs from 'kafkajs';
import lz4 from 'lz4js';
import snappy from 'snappyjs';

const JAVA_SNAPPY = Buffer.from('\x82SNAPPY\0', 'latin1');
const JAVA_SNAPPY_HEADER_BYTES = 16;

/** Java's producers frame their Snappy blocks, each after its length. Others send one bare block. */
function unsnappy(bytes: Buffer): Buffer {
  if (!bytes.subarray(0, JAVA_SNAPPY.length).equals(JAVA_SNAPPY)) return snappy.uncompress(bytes);
  const blocks: Buffer[] = [];
  for (let at = JAVA_SNAPPY_HEADER_BYTES; at < bytes.length; at += 4 + bytes.readUInt32BE(at)) {
    blocks.push(snappy.uncompress(bytes.subarray(at + 4, at + 4 + bytes.readUInt32BE(at))));
  }
  return Buffer.concat(blocks);
}

/** Lets the client read every compression that Kafka has. It knows only gzip itself. */
export function addCodecs(): void {
  const { CompressionCodecs, CompressionTypes } = kafkajs;
  const decoders: [keyof typeof CompressionCodecs, (bytes: Buffer) => Uint8Array][] = [
    [CompressionTypes.Snappy, unsnappy],
    [CompressionTypes.LZ4, (bytes) => lz4.decompress(bytes)],
    [CompressionTypes.ZSTD, (bytes) => unzstd(bytes)],
  ];
  for (const [type, decode] of decoders) {
    try {
      // The table is shared by the whole process, and a codec that the application has put there stays.
      CompressionCodecs[type]();
    } catch {
      CompressionCodecs[type] = () => ({ decompress: async (bytes: Buffer) => Buffer.from(decode(bytes)) });
    }
  }
}
