"""`java.sql`: the objects of a JDBC driver, over the connections of the engine."""
