import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore.HMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.thrift.TUGIContainingTransport;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive's metastore on a port of loopback. Its own main class listens on every interface. */
public class Launcher {
  public static void main(String[] arguments) throws Exception {
    var conf = new HiveConf(HMSHandler.class);
    var handler = RetryingHMSHandler.getProxy(conf, new HMSHandler("test", conf, false), false);
    var address =
        new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[0]));
    var server =
        new TThreadPoolServer.Args(new TServerSocket(address))
            .processor(new TUGIBasedProcessor<>(handler))
            .transportFactory(new TUGIContainingTransport.Factory());
    new TThreadPoolServer(server).serve();
  }
}
