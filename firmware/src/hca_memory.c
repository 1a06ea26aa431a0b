/* Regions, their runs of the page table, and windows. */

#include "hca_private.h"

static int check_region(struct gw_hca *hca, const struct gw_mr_attr *attr)
{
    const uint32_t changes = GW_HCA_ACCESS_REMOTE_WRITE | GW_HCA_ACCESS_REMOTE_ATOMIC;

    REQUIRE(attr->access <= ANY_ACCESS, GW_EINVAL, "access has unknown bits");
    REQUIRE(!(attr->access & changes) || attr->access & GW_HCA_ACCESS_LOCAL_WRITE, GW_EINVAL,
            "REMOTE_WRITE and REMOTE_ATOMIC need LOCAL_WRITE");
    REQUIRE(attr->length > 0, GW_EINVAL, "length is 0");
    REQUIRE(attr->length - 1 <= UINT64_MAX - attr->address, GW_EINVAL,
            "the region runs past the last address");
    return GW_OK;
}

/* Finds the first gap of the page table that is long enough, and the link to put a region in. */
static struct gw_mr **find_gap(struct gw_hca *hca, uint64_t pages, uint32_t *first_page)
{
    struct gw_mr **link = &hca->mrs_by_page;

    *first_page = 0;
    while (*link && (*link)->first_page - *first_page < pages) {
        *first_page = (*link)->first_page + (*link)->pages;
        link = &(*link)->next_by_page;
    }
    return pages <= hca->attr.max_pages - *first_page ? link : NULL;
}

static int map_pages(struct gw_hca *hca, const struct gw_mr_attr *attr, uint32_t first_page,
                     uint32_t pages)
{
    uint8_t args[GW_HCA_PAGE_ARGS_BYTES] = {0};
    uint64_t start = attr->address - attr->address % GW_PAGE_BYTES;

    for (uint32_t page = 0; attr->pages && page < pages; page++)
        REQUIRE(attr->pages[page] % GW_PAGE_BYTES == 0, GW_EINVAL,
                "an address in pages is not a multiple of 4,096");
    for (uint32_t page = 0; page < pages; page++) {
        uint64_t address = attr->pages ? attr->pages[page] : start + (uint64_t)page * GW_PAGE_BYTES;

        GW_PUT(args, GW_HCA_PAGE_ARGS_ADDRESS, address);
        GW_PUT(args, GW_HCA_PAGE_ARGS_INDEX, first_page + page);
        TRY(gw_command_(hca, GW_HCA_COMMAND_SET_PAGE, args, sizeof args));
    }
    return GW_OK;
}

static int key_command(struct gw_hca *hca, enum gw_hca_command opcode, uint32_t key, uint16_t pd)
{
    uint8_t args[GW_HCA_REGION_ARGS_BYTES] = {0};

    GW_PUT(args, GW_HCA_REGION_ARGS_KEY, key);
    GW_PUT(args, GW_HCA_REGION_ARGS_PD, pd);
    return gw_command_(hca, opcode, args, sizeof args);
}

int gw_mr_register(struct gw_hca *hca, struct gw_mr *mr, const struct gw_mr_attr *attr)
{
    uint8_t args[GW_HCA_REGION_ARGS_BYTES] = {0};
    uint32_t number, first_page;
    uint64_t pages;
    struct gw_mr **link;

    REQUIRE_OPEN();
    REQUIRE(mr && attr, GW_EINVAL, "mr or attr is NULL");
    REQUIRE(!gw_table_holds_(&hca->mrs, mr), GW_EEXIST, "mr is already registered");
    TRY(check_region(hca, attr));
    REQUIRE(gw_table_choose_(&hca->mrs, &number), GW_ENOMEM, "all regions are in use");
    pages =
        (attr->address + (attr->length - 1)) / GW_PAGE_BYTES - attr->address / GW_PAGE_BYTES + 1;
    link = find_gap(hca, pages, &first_page);
    REQUIRE(link, GW_ENOMEM, "the page table has no free run that is long enough");
    TRY(map_pages(hca, attr, first_page, (uint32_t)pages));

    GW_PUT(args, GW_HCA_REGION_ARGS_ADDRESS, attr->address);
    GW_PUT(args, GW_HCA_REGION_ARGS_LENGTH, attr->length);
    GW_PUT(args, GW_HCA_REGION_ARGS_KEY, number << KEY_TAG_BITS);
    GW_PUT(args, GW_HCA_REGION_ARGS_FIRST_PAGE, first_page);
    GW_PUT(args, GW_HCA_REGION_ARGS_PD, attr->pd);
    GW_PUT(args, GW_HCA_REGION_ARGS_ACCESS, attr->access);
    TRY(gw_command_(hca, GW_HCA_COMMAND_REG_MR, args, sizeof args));

    *mr = (struct gw_mr){.key = number << KEY_TAG_BITS,
                         .first_page = first_page,
                         .pages = (uint32_t)pages,
                         .next_by_page = *link};
    *link = mr;
    gw_table_add_(&hca->mrs, &mr->node_, number);
    return GW_OK;
}

int gw_mr_deregister(struct gw_hca *hca, struct gw_mr *mr)
{
    struct gw_mr **link;

    REQUIRE_LIVE(mrs, mr);
    TRY(key_command(hca, GW_HCA_COMMAND_DEREG_MR, mr->key, 0));
    link = &hca->mrs_by_page;
    while (*link != mr)
        link = &(*link)->next_by_page;
    *link = mr->next_by_page;
    gw_table_remove_(&hca->mrs, &mr->node_);
    return GW_OK;
}

int gw_mw_alloc(struct gw_hca *hca, struct gw_mw *mw, uint16_t pd)
{
    uint32_t number;

    REQUIRE_OPEN();
    REQUIRE_FEATURE(WINDOWS);
    REQUIRE(mw, GW_EINVAL, "mw is NULL");
    REQUIRE(!gw_table_holds_(&hca->mws, mw), GW_EEXIST, "mw is already allocated");
    REQUIRE(gw_table_choose_(&hca->mws, &number), GW_ENOMEM, "all windows are in use");
    TRY(key_command(hca, GW_HCA_COMMAND_ALLOC_MW, number << KEY_TAG_BITS, pd));
    mw->key = number << KEY_TAG_BITS;
    gw_table_add_(&hca->mws, &mw->node_, number);
    return GW_OK;
}

int gw_mw_dealloc(struct gw_hca *hca, struct gw_mw *mw)
{
    REQUIRE_LIVE(mws, mw);
    TRY(key_command(hca, GW_HCA_COMMAND_DEALLOC_MW, mw->key, 0));
    gw_table_remove_(&hca->mws, &mw->node_);
    return GW_OK;
}
