/* Turns a path into the device's address vector. */

#include "hca_private.h"

#define DYNAMIC_PORTS 0xC000u

int gw_path_check_(struct gw_hca *hca, const struct gw_path *path)
{
    REQUIRE(hca->gids_set[path->sgid_index / 32] >> path->sgid_index % 32 & 1, GW_EINVAL,
            "the path's sgid_index names no GID: call gw_hca_set_gid");
    REQUIRE(path->flow_label <= GW_FIELD_MAX(GW_HCA_ADDRESS_VECTOR_FLOW_LABEL), GW_EINVAL,
            "the path's flow_label does not fit in 20 bits");
    REQUIRE(path->sl <= GW_FIELD_MAX(GW_HCA_ADDRESS_VECTOR_SL), GW_EINVAL,
            "the path's sl does not fit in 4 bits");
    return GW_OK;
}

static uint32_t source_port(const struct gw_path *path, uint32_t qpn, uint32_t dest_qpn)
{
    uint32_t label = path->flow_label;

    if (path->udp_sport != 0)
        return path->udp_sport;
    if (label == 0) {
        uint64_t product = (uint64_t)qpn * dest_qpn;

        product ^= product >> 20;
        product ^= product >> 40;
        label = (uint32_t)(product & GW_FIELD_MAX(GW_HCA_ADDRESS_VECTOR_FLOW_LABEL));
    }
    return DYNAMIC_PORTS | ((label & 0x3FFF) ^ label >> 14);
}

void gw_path_encode_(uint8_t *vector, const struct gw_path *path, uint32_t qpn, uint32_t dest_qpn)
{
    copy_bytes(GW_AT(vector, GW_HCA_ADDRESS_VECTOR_DGID), path->dgid, sizeof path->dgid);
    copy_bytes(GW_AT(vector, GW_HCA_ADDRESS_VECTOR_DMAC), path->dmac, sizeof path->dmac);
    GW_PUT(vector, GW_HCA_ADDRESS_VECTOR_UDP_SOURCE_PORT, source_port(path, qpn, dest_qpn));
    GW_PUT(vector, GW_HCA_ADDRESS_VECTOR_FLOW_LABEL, path->flow_label);
    GW_PUT(vector, GW_HCA_ADDRESS_VECTOR_SL, path->sl);
    GW_PUT(vector, GW_HCA_ADDRESS_VECTOR_SGID_INDEX, path->sgid_index);
    GW_PUT(vector, GW_HCA_ADDRESS_VECTOR_TRAFFIC_CLASS, path->traffic_class);
    GW_PUT(vector, GW_HCA_ADDRESS_VECTOR_HOP_LIMIT, path->hop_limit);
}
