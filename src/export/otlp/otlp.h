/* OpenTelemetry's profiles, as of release 1.11 of the protocol. */
#pragma once

#include "export/upload.h"

/* An ExportProfilesServiceRequest, not yet compressed. */
void otlp_encode(struct buffer *body, const struct upload *upload);
