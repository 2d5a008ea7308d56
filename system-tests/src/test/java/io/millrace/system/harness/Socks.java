package io.millrace.system.harness;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.util.List;

/** The server's side of a SOCKS 5 handshake (RFC 1928), for the given loopback ports only. */
record Socks(List<Integer> ports) {
  private static final byte VERSION = 5;
  private static final int IPV4 = 1;
  private static final int NAME = 3;

  /** Returns the port that the client asked for. */
  int handshake(Socket client) throws IOException {
    try {
      DataInputStream in = new DataInputStream(client.getInputStream());
      OutputStream out = client.getOutputStream();
      in.skipNBytes(1);
      in.skipNBytes(in.readUnsignedByte());
      out.write(new byte[] {VERSION, 0});

      in.skipNBytes(3);
      in.skipNBytes(
          switch (in.readUnsignedByte()) {
            case IPV4 -> 4;
            case NAME -> in.readUnsignedByte();
            default -> 16;
          });
      int port = in.readUnsignedShort();
      if (!ports.contains(port)) {
        throw new IOException("Port " + port + " is not one of " + ports);
      }
      out.write(new byte[] {VERSION, 0, 0, IPV4, 0, 0, 0, 0, 0, 0});
      return port;
    } catch (IOException e) {
      client.close();
      throw e;
    }
  }
}
