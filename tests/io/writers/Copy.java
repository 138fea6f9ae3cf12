import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.column.ParquetProperties.WriterVersion;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetReader;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.hadoop.example.GroupReadSupport;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;

/** Writes the rows of each NAME.SETTING.source as NAME.SETTING.parquet: Copy GROUP_ROWS FILE... */
public class Copy {
  public static void main(String[] arguments) throws Exception {
    var conf = new Configuration();
    for (int at = 1; at < arguments.length; at++) {
      var name = arguments[at];
      var source = new Path(name);
      ParquetMetadata footer;
      try {
        footer = ParquetFileReader.readFooter(conf, source);
      } catch (NullPointerException unknownType) { // As 1.12 and 1.13 do for float16.
        continue;
      }
      // Old releases cut row groups and pages by their bytes only.
      long groups = footer.getBlocks().get(0).getRowCount() / Integer.parseInt(arguments[0]);
      int groupBytes = (int) (new File(name).length() / groups);
      boolean plain = name.endsWith(".plain.source");
      var builder =
          ExampleParquetWriter.builder(new Path(name.replaceAll("source$", "parquet")))
              .withConf(conf)
              .withType(footer.getFileMetaData().getSchema())
              .withRowGroupSize(groupBytes)
              .withPageSize(Math.max(64, groupBytes / 16))
              .withDictionaryEncoding(!plain)
              .withDictionaryPageSize(name.endsWith(".overflowing.source") ? 64 : 1 << 20)
              .withWriterVersion(plain ? WriterVersion.PARQUET_2_0 : WriterVersion.PARQUET_1_0);
      try (var reader = ParquetReader.builder(new GroupReadSupport(), source).withConf(conf).build();
          var writer = builder.build()) {
        for (Group row = reader.read(); row != null; row = reader.read()) {
          writer.write(row);
        }
      }
    }
  }
}
