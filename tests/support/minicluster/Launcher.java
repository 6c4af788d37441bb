import com.sun.net.httpserver.HttpServer;
import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.AdminService;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/**
 * Runs Hadoop's daemons in one JVM, as the *-site.xml files on the class path describe them.
 * Arguments: a folder for data, a port for orders, and the numbers of DataNodes and NodeManagers.
 */
public class Launcher {
  static final StateChangeRequestInfo BY_HAND =
      new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);
  static final List<AdminService> resourceManagers = new ArrayList<>();

  public static void main(String[] args) {
    try {
      File folder = new File(args[0]);
      MiniDFSCluster hdfs = startHdfs(new File(folder, "hdfs"), Integer.parseInt(args[2]));
      int nodeManagers = Integer.parseInt(args[3]);
      if (nodeManagers > 0) {
        startYarn(new File(folder, "yarn"), nodeManagers);
      }
      takeOrders(hdfs, Integer.parseInt(args[1]));
    } catch (Throwable error) {
      // The daemons' threads would keep the JVM alive.
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  static MiniDFSCluster startHdfs(File folder, int dataNodes) throws Exception {
    Configuration conf = new HdfsConfiguration();
    String name = conf.get("dfs.nameservices");
    var service = new MiniDFSNNTopology.NSConf(name);
    for (String id : conf.getTrimmedStrings("dfs.ha.namenodes." + name)) {
      String suffix = "-address." + name + "." + id;
      service.addNN(
          new MiniDFSNNTopology.NNConf(id)
              .setIpcPort(conf.getSocketAddr("dfs.namenode.rpc" + suffix, null, 0).getPort())
              .setHttpPort(conf.getSocketAddr("dfs.namenode.http" + suffix, null, 0).getPort()));
    }
    MiniDFSCluster hdfs =
        new MiniDFSCluster.Builder(conf, folder)
            .nnTopology(new MiniDFSNNTopology().addNameservice(service))
            .numDataNodes(dataNodes)
            .build();
    hdfs.transitionToActive(0);
    return hdfs;
  }

  static void startYarn(File folder, int nodeManagers) throws Exception {
    for (String id : new YarnConfiguration().getTrimmedStrings(YarnConfiguration.RM_HA_IDS)) {
      Configuration conf = new YarnConfiguration();
      conf.set(YarnConfiguration.RM_HA_ID, id);
      ResourceManager resourceManager = new ResourceManager();
      resourceManager.init(conf);
      resourceManager.start();
      resourceManagers.add(resourceManager.getRMContext().getRMAdminService());
    }
    resourceManagers.get(0).transitionToActive(BY_HAND);
    for (int index = 0; index < nodeManagers; index++) {
      Configuration conf = new YarnConfiguration();
      conf.set(YarnConfiguration.NM_LOCAL_DIRS, folder + "/local-" + index);
      conf.set(YarnConfiguration.NM_LOG_DIRS, folder + "/logs-" + index);
      NodeManager nodeManager = new NodeManager();
      nodeManager.init(conf);
      nodeManager.start();
    }
  }

  /** An order is a request for /VERB/INDEX, where the index is that of one of a pair. */
  static void takeOrders(MiniDFSCluster hdfs, int port) throws Exception {
    var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
    server.createContext(
        "/",
        exchange -> {
          try {
            String[] order = exchange.getRequestURI().getPath().split("/");
            int index = Integer.parseInt(order[2]);
            switch (order[1]) {
              case "activate" -> hdfs.transitionToActive(index);
              case "demote" -> hdfs.transitionToStandby(index);
              case "stop" -> hdfs.shutdownNameNode(index);
              case "start" -> hdfs.restartNameNode(index, false);
              case "manage" -> {
                resourceManagers.get(1 - index).transitionToStandby(BY_HAND);
                resourceManagers.get(index).transitionToActive(BY_HAND);
              }
              default -> throw new IllegalArgumentException(order[1]);
            }
            exchange.sendResponseHeaders(200, -1);
          } catch (Exception error) {
            error.printStackTrace();
            exchange.sendResponseHeaders(500, -1);
          }
          exchange.close();
        });
    server.start();
  }
}
