/** What the constructs and the engine agree on about data that a deploy could destroy. */

/** The environment variable that names what a deploy may delete, separated by commas. `*` allows all. */
export const ALLOW_DATA_LOSS_VARIABLE = 'TF_VAR_underlay_allow_data_loss';

/** Marks any object as holding data. The value says what the data is. */
export const HOLDS_DATA_ANNOTATION = 'underlay.dev/holds-data';

/** The context key that says that a synthesis will be read and then deleted, so that Terraform never plans it. */
export const INSPECTION_CONTEXT = 'cdktf-underlay:inspection';
