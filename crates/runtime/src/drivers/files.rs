use std::sync::Arc;

use writgate_core::Driver;
use writgate_executors::FileDriver;

use super::Setup;
use crate::Error;

pub(super) fn driver(setup: &mut Setup<'_>) -> Result<Arc<dyn Driver>, Error> {
    let root = setup.places.root().as_ref();
    Ok(Arc::new(FileDriver::new(setup.places.clone()).map_err(Error::io("open", root))?))
}
