import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.rewrite.ParquetRewriter;
import org.apache.parquet.hadoop.rewrite.RewriteOptions;

/** Copies row groups without decoding them, in both of parquet-mr's ways: Join IN REWRITTEN MERGED */
public class Join {
  public static void main(String[] arguments) throws Exception {
    var conf = new Configuration();
    var source = new Path(arguments[0]);
    var options = new RewriteOptions.Builder(conf, source, new Path(arguments[1])).build();
    try (var rewriter = new ParquetRewriter(options)) {
      rewriter.processBlocks();
    }
    var schema = ParquetFileReader.readFooter(conf, source).getFileMetaData().getSchema();
    var merger = new ParquetFileWriter(conf, schema, new Path(arguments[2]));
    merger.start();
    merger.appendFile(conf, source);
    merger.end(Map.of());
  }
}
