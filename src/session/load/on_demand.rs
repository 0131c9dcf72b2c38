//! A value that is loaded by the first thread that needs it.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Clones share the value. A failure is not kept, since it may only mean that one caller cancelled.
pub struct OnDemand<T> {
    value: Arc<OnceLock<Arc<T>>>,
    loading: Arc<Mutex<()>>,
}

impl<T> OnDemand<T> {
    pub fn loaded(value: Arc<T>) -> OnDemand<T> {
        OnDemand { value: Arc::new(value.into()), loading: Arc::default() }
    }

    pub fn get(&self) -> Option<&Arc<T>> {
        self.value.get()
    }

    /// Waits while another thread loads the value, so it must not be called from inside the thread pool.
    pub fn get_or_load<E>(&self, load: impl FnOnce() -> Result<T, E>) -> Result<&Arc<T>, E> {
        let _loading = self.loading.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let value = Arc::new(load()?);
        Ok(self.value.get_or_init(|| value))
    }
}

impl<T> Default for OnDemand<T> {
    fn default() -> OnDemand<T> {
        OnDemand { value: Arc::default(), loading: Arc::default() }
    }
}

impl<T> Clone for OnDemand<T> {
    fn clone(&self) -> OnDemand<T> {
        OnDemand { value: self.value.clone(), loading: self.loading.clone() }
    }
}
