import javax.ws.rs.container.ContainerRequestContext;
import javax.ws.rs.container.ContainerRequestFilter;
import javax.ws.rs.core.Response;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.Map;
import org.apache.kafka.connect.rest.ConnectRestExtension;
import org.apache.kafka.connect.rest.ConnectRestExtensionContext;

/** Makes a Connect worker ask for basic authentication on its HTTPS listener, as Kafka's own extension would. */
public class RequirePassword implements ConnectRestExtension, ContainerRequestFilter {
    private static final String EXPECTED =
        "Basic " + Base64.getEncoder().encodeToString("mon:open sesame".getBytes(StandardCharsets.UTF_8));

    @Override
    public void filter(ContainerRequestContext request) {
        if (request.getSecurityContext().isSecure() && !EXPECTED.equals(request.getHeaderString("Authorization"))) {
            request.abortWith(Response.status(Response.Status.UNAUTHORIZED).build());
        }
    }

    @Override
    public void register(ConnectRestExtensionContext context) {
        context.configurable().register(this);
    }

    @Override
    public void configure(Map<String, ?> settings) {}

    @Override
    public String version() {
        return "1";
    }

    @Override
    public void close() {}
}
